"""The tests of the classifier, one for each way in which a noise-free path can end."""
