"""The category tree: its type, its readers and the built-in Foursquare outline."""

from venue.taxonomy.browsing import find, show
from venue.taxonomy.builtin import foursquare, venue188
from venue.taxonomy.readers import read_label_set, read_taxonomy
from venue.taxonomy.tree import Taxonomy

__all__ = ["Taxonomy", "find", "foursquare", "read_label_set", "read_taxonomy", "show", "venue188"]
