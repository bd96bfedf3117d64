import unittest

from tally import tally


class Basics(unittest.TestCase):
    def test_repeats_are_counted(self):
        self.assertEqual(tally("left right left"), {"left": 2, "right": 1})

    def test_punctuation_is_not_a_word(self):
        self.assertEqual(tally("wait... 'what'?"), {"wait": 1, "what": 1})
