"""Excel's Open XML workbooks."""
