"""The long table of answers, its questions, and the labelling configs that ask them."""
