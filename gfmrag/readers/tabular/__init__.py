"""Files of rows: spreadsheets, CSV, JSON Lines and knowledge graphs."""
