"""Copy the resting-state fMRI table of the nitime package, with the scan number as its time."""

import sys
from importlib.metadata import distribution

import pandas as pd


def save(path):
    source = distribution("nitime").locate_file("nitime/data/fmri_timeseries.csv")
    pd.read_csv(source).to_csv(path, index_label="scan")


if __name__ == "__main__":
    save(sys.argv[1])
