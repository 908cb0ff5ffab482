"""A rough picture of a slide that is mostly graphics, drawn without PowerPoint."""
