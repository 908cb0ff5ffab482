"""The reader: choose the sentence or cell that answers, or find that none does."""
