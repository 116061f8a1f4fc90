"""Mining a few short rules from a matrix of features. It knows arrays, not files."""
