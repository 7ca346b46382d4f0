"""A photo or scan of a page -> its lines and words: the sheet, its ruling, its lines, their words."""
