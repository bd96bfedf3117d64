import subprocess
import sys
import unittest


class Command(unittest.TestCase):
    def test_it_prints_the_commonest_words(self):
        done = subprocess.run([sys.executable, "tally.py", "story.txt", "--top", "2"], capture_output=True, text=True)
        self.assertEqual(done.stdout, "5 the\n3 thread\n")
