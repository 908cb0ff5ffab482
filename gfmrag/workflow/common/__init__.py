"""What the stages share: keys, launching, dataset folders and reports."""
