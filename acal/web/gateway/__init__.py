"""The annotators' own address: their pages, and the labelling stream of a private Label Studio.

rules.py is the place to start. It lists all that an annotator may ask of Label Studio.
"""
