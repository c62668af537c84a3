from .database import Database as Database
from .database import connect as connect
