"""The annotators' own address: their pages, and the labelling stream of a private Label Studio."""
