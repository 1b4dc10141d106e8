"""Reading the answer form as it streams in, and stopping at the first limit that it passes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from handoff_sdk.judging.evidence import MAX_FILE_BYTES, MAX_FILES, MAX_TEXT_CHARS
from handoff_sdk.server.answer_sheet import Sheet
from handoff_sdk.server.answers import Upload

MAX_TOTAL_BYTES = 100_000_000
_MAX_NOTE_BYTES = 4 * MAX_TEXT_CHARS
#: For boundaries, headers, short answers and fields that we did not ask for.
_MAX_FRAMING_BYTES = 100_000
_ANSWER = re.compile(rb"answer-\d{1,4}")
_GARBLED = "The form did not arrive whole. Please send it again."


class FormRefused(Exception):
    """Its message is for the worker."""

    def __init__(self, message: str, status_code: int = 413) -> None:
        super().__init__(message)
        self.status_code = status_code


class AnswerForm:
    """The fields `answer-N`, `text` and `files`.

    Starlette's reader bounds no file, and loses the note on refusing.
    """

    def __init__(self, sheet: Sheet, *, note_only: bool) -> None:
        self._sheet = sheet
        self._answers: dict[bytes, bytearray] = {}
        #: Whether a file with anything in it was sent, even if it was not read.
        self.has_files = False
        self._empty_file: str | None = None
        self.uploads: list[Upload] = []
        self._note_only = note_only
        self._note = bytearray()
        self._header = bytearray()
        self._field: bytes | None = None
        self._filename = b""
        self._upload: Upload | None = None
        self._upload_bytes = 0
        self._done = False

    @property
    def answers(self) -> list[str]:
        """One for each question, and empty where it was left alone."""
        count = len(self._sheet.questions)
        return [_one_line(self._answers.get(b"answer-%d" % number, b"")) for number in range(count)]

    @property
    def text(self) -> str:
        return self._sheet.text(self.answers, self.note)

    @property
    def typed(self) -> str:
        """All that the worker typed, even when we could not look up what the questions were."""
        if self._sheet.questions:
            return self.text
        return "\n".join(filter(None, [*map(_one_line, self._answers.values()), self.note]))

    @property
    def note(self) -> str:
        """As much of the note as has been read. Browsers send each line break as two characters."""
        return self._note.decode(errors="replace").replace("\r\n", "\n")

    async def read(self, request: Request) -> None:
        kind, options = parse_options_header(request.headers.get("content-type"))
        if kind != b"multipart/form-data" or not options.get(b"boundary"):
            raise FormRefused("The form must be sent as multipart/form-data.", 415)
        received = 0
        try:
            parser = self._parser(options[b"boundary"])
            async for chunk in request.stream():
                await run_in_threadpool(parser.write, chunk)
                received += len(chunk)
                if self._done:
                    break
                if received - self._upload_bytes - len(self._note) > _MAX_FRAMING_BYTES:
                    raise FormRefused(_GARBLED, 400)
        except FormParserError:
            raise FormRefused(_GARBLED, 400) from None
        if not self._done:
            raise FormRefused(_GARBLED, 400)
        if len(self.text) > MAX_TEXT_CHARS:
            raise _note_too_long()
        if self._empty_file is not None:
            raise FormRefused(f"“{self._empty_file}” is empty. Please choose another file.", 422)
        if not self.text.strip() and not self.uploads:
            raise FormRefused("Your answer is empty. Please fill it in.", 422)

    def _parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_field": self._add_to_header,
                "on_header_value": self._add_to_header,
                "on_header_end": self._end_header,
                "on_part_data": self._add_to_part,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def _begin_part(self) -> None:
        self._field, self._upload = None, None

    def _end_part(self) -> None:
        # A file input that was left alone sends an empty part too, but with no name.
        if self._field == b"files" and self._filename and self._upload is None:
            self._empty_file = self._filename.decode(errors="replace")

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _end_header(self) -> None:
        # Its name and value have run together, which leaves the options after the first `;` as they were.
        if self._header.lower().startswith(b"content-disposition"):
            _, options = parse_options_header(bytes(self._header))
            self._field, self._filename = options.get(b"name"), options.get(b"filename", b"")
        self._header.clear()

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        if self._field == b"text":
            self._note += data[start:end]
            if len(self._note) > _MAX_NOTE_BYTES:
                raise _note_too_long()
        elif self._field and _ANSWER.fullmatch(self._field):
            self._answers.setdefault(self._field, bytearray()).extend(data[start:end])
        elif self._field == b"files" and end > start:
            self.has_files = True
            if self._note_only:
                self._end()
            else:
                self._add_to_upload(data[start:end])

    def _add_to_upload(self, data: bytes) -> None:
        if self._upload is None:
            if len(self.uploads) == MAX_FILES:
                raise FormRefused(f"You chose more than {MAX_FILES} files. Please choose fewer.")
            name = self._filename.decode(errors="replace") or "file"
            self._upload = Upload(name, TemporaryFile())  # noqa: SIM115 (`answer_form` closes it)
            self.uploads.append(self._upload)
        self._upload_bytes += len(data)
        if self._upload.content.tell() + len(data) > MAX_FILE_BYTES:
            raise FormRefused(
                f"“{self._upload.name}” is over {MAX_FILE_BYTES // 10**6} MB. Please choose a smaller file."
            )
        if self._upload_bytes > MAX_TOTAL_BYTES:
            raise FormRefused(
                f"Your files come to over {MAX_TOTAL_BYTES // 10**6} MB. Please choose fewer or smaller ones."
            )
        self._upload.content.write(data)

    def _end(self) -> None:
        self._done = True


@contextmanager
def answer_form(sheet: Sheet, *, note_only: bool = False) -> Iterator[AnswerForm]:
    """Its uploads wait on disk until the block ends. With `note_only`, reading stops at the first file."""
    form = AnswerForm(sheet, note_only=note_only)
    try:
        yield form
    finally:
        for upload in form.uploads:
            upload.content.close()


def _one_line(typed: bytes | bytearray) -> str:
    return " ".join(typed.decode(errors="replace").split())


def _note_too_long() -> FormRefused:
    return FormRefused(f"Your note is over {MAX_TEXT_CHARS:,} characters. Please shorten it.")
