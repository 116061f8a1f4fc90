"""Rules and lists, which decide before the model's thresholds do.

`rule_file` reads a file, and `binding` turns it into a `RuleSet` for one model. On the way, each
condition is parsed (`syntax`), its names are looked up (`namespace`), its types are checked
(`operands`, `literals`), and it is compiled (`conditions`) to steps of one `program`.
"""
