import unittest

from tally import tally


class Case(unittest.TestCase):
    def test_capitals_make_no_difference(self):
        self.assertEqual(tally("The thread, the maze"), {"the": 2, "thread": 1, "maze": 1})


class Apostrophes(unittest.TestCase):
    def test_a_contraction_is_one_word(self):
        self.assertEqual(tally("don't stop"), {"don't": 1, "stop": 1})
