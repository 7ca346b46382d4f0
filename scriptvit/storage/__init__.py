"""Atomic files, versioned records, and the folder of a long job."""
