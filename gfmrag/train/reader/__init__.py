"""Train and calibrate the reader's heads."""
