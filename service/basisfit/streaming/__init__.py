"""Fits to tables that are read a part at a time: folders of Parquet files and Dask DataFrames.

A *dataset* is a list of *partitions*, each read by one task, in *chunks* of bounded size. A chunk with the
*history* that its lags need is a *part*: the `Sample` that the engine sees.
"""
