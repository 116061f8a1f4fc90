"""Features, scores and training on a Dask cluster, from and to Parquet.

The log is cut into periods of time. Each worker reads a period with its look-back and runs the same
code as one machine does, so nothing is shuffled and no payment need reach the client.
"""
