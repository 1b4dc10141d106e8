"""What the gateway and its clients agree on, and the clients' connection."""

#: Lets a redactor or a secret scanner know a token on sight.
TOKEN_PREFIX = "hsdk_"
#: In a refusal, the name of the exception that a local client would have raised.
ERROR_HEADER = "Handoff-Error"
#: In a request, the key that the client expects its token to spend, percent-encoded.
KEY_HEADER = "Handoff-Key"
MAX_WAIT_SECONDS = 60
