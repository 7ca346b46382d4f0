"""Tests of an explanation: whether a method's maps say anything true about the model."""
