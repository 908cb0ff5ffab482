"""DrawingML, in which Word, PowerPoint and Excel all draw."""
