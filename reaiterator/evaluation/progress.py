"""A front end's side of a long job."""


class Watcher:
    """This one shows nothing. Either method may raise to give up."""

    def waiting(self, progress: object) -> None:
        """A model is loading, or at work."""

    def advanced(self, label: str, done: int, total: int) -> None:
        pass
