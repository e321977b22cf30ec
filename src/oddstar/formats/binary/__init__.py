"""Spectra in files of arrays: .npz, HDF5 and Parquet."""
