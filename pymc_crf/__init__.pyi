from . import datasets as datasets
from .data.community import Community as Community
from .data.reading import read_community as read_community

__version__: str
