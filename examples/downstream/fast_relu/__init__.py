import os

import oploader

ops = oploader.load(os.path.dirname(__file__))
