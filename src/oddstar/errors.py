"""The error that users can put right themselves."""


class InputError(ValueError):
    """A file, setting, id or cut cannot be used. The message names it, the cause and what to do.

    It names options as `oddstar.option_names` describes.
    The command prints the message and exits with status 2; the portal answers with a 4xx.
    """
