class StorageError(Exception):
    """The database cannot do what was asked. The message gives the cause and never holds a password."""


class NoSuchDatabase(StorageError):
    """The server has no database of that name, or the file is no longer there."""
