"""Text that a model writes: continuations, translations and summaries."""

import copy
import re
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from skconcepts._core.columns import Floats, object_array
from skconcepts._core.validation import check_weights, make_rng
from skconcepts.neural._devices import seeded
from skconcepts.neural._pretrained.base import to_numpy
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._pretrained.task import Task
from skconcepts.neural._pretrained.texts import as_ragged, in_nfc, overlapping, read_documents
from skconcepts.neural._rows import PAD, gather

# Where to cut a long text, from the best place to the worst.
_BREAKS = [re.compile(r"""[.!?]["')”’]*\s+|[。！？।؟]|\n\s*\n"""), re.compile(r"\s+")]
# Translation models learn from sentences, and skip some of a longer passage.
_TRANSLATED_AT_ONCE = 64


class Writing(Task):
    """Greedy decoding, unless the model's own settings or the user's say otherwise."""

    new_tokens: ClassVar[int]

    def predict(self, X: Any) -> NDArray[np.object_]:
        pieces = [self._pieces(in_nfc(text)) for text in read_documents(X)]
        written = iter(self._write([piece for row in pieces for piece in row]))
        return object_array([" ".join(next(written) for _ in row) for row in pieces])

    def _pieces(self, text: str) -> list[str]:
        """Cut a text into parts that fit, at the ends of sentences if possible."""
        n_tokens = len(self._request(text)) - self.overhead
        self.reader.check_length(n_tokens, self.room, text)
        return self._halve(text.strip()) if text.strip() else []

    def _halve(self, text: str) -> list[str]:
        n_tokens = len(self._request(text)) - self.overhead
        if n_tokens <= self.wanted or len(text) < 2:
            return [text]
        # Aim at a boundary between equal parts, so that few more are made than are needed.
        n_parts = -(-n_tokens // self.wanted)
        aim = max(1, len(text) * (n_parts // 2) // n_parts)
        for pattern in _BREAKS:
            cuts = [found.end() for found in pattern.finditer(text) if found.end() < len(text)]
            if cuts or n_tokens <= self.room:
                break
        if not cuts and n_tokens <= self.room:  # one long sentence
            return [text]
        cut = min(cuts, key=lambda at: abs(at - aim), default=aim)
        return self._halve(text[:cut].strip()) + self._halve(text[cut:].strip())

    def _request(self, text: str) -> list[int]:
        """Return the ids that the network is given for a text."""
        tokenizer, text = self.reader.tokenizer, self.prompt + text
        if self.is_chat:
            turn = [{"role": "user", "content": text}]
            text = tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
        return tokenizer(text, add_special_tokens=not self.is_chat, verbose=False)["input_ids"]

    def _write(self, texts: list[str]) -> list[str]:
        requests = [self._request(text) or [self.first_token] for text in texts]
        options, written, n_unfinished = self.options, [""] * len(texts), 0
        # Only what is sampled may draw from the global generator.
        seed = make_rng(self.settings["random_state"] if options.do_sample else 0).integers(2**63)
        lengths = np.array([*map(len, requests)], int)
        costs = (lengths + options.max_new_tokens // 2) * options.num_beams
        with seeded(int(seed), self.runner.device), torch.inference_mode():
            for batch in self.runner.batches(costs):
                for rows in self._alike(batch, lengths):
                    for row, ids in zip(rows, self._generate(requests, rows), strict=True):
                        written[row] = self._decode(requests[row], ids)
                        n_unfinished += len(ids) >= self.longest
        if n_unfinished and self.has_an_end:
            warnings.warn(
                f"{n_unfinished} output(s) reached max_new_tokens={options.max_new_tokens}, and "
                "may be cut short. Raise it.",
                stacklevel=4,
            )
        return written

    def _generate(self, requests: list[list[int]], rows: NDArray[Any]) -> list[NDArray[Any]]:
        """Return the new ids of some rows, each up to its end token."""
        table = gather(as_ragged([requests[row] for row in rows]), np.arange(len(rows)))
        inputs = self.reader.inputs(table, self.runner)
        output = self.network.generate(**inputs, generation_config=self.options).cpu().numpy()
        output = output[:, table.shape[1] if self.is_decoder else 1 :]
        is_over = np.isin(output, self.options.eos_token_id).cumsum(axis=1) > 0
        return [ids[~over] for ids, over in zip(output, is_over, strict=True)]

    def _alike(self, batch: NDArray[Any], lengths: NDArray[Any]) -> list[NDArray[Any]]:
        """A decoder's rules against repeats would count padding, so it gets rows of one length."""
        if not self.is_decoder:
            return [batch]
        return [batch[lengths[batch] == length] for length in np.unique(lengths[batch])]

    def _decode(self, request: list[int], ids: NDArray[Any]) -> str:
        return self.reader.tokenizer.decode(ids, skip_special_tokens=True).strip()

    def _network(self, checkpoint: Checkpoint) -> Any:
        self.is_decoder = not checkpoint.config.is_encoder_decoder
        kind = "AutoModelForCausalLM" if self.is_decoder else "AutoModelForSeq2SeqLM"
        network = checkpoint.network(kind, self.settings["dtype"])
        if any("MaskedLM" in name for name in checkpoint.config.architectures or ()):
            raise ValueError(f"The model {checkpoint.name!r} fills in blanks, and cannot write.")
        return network

    def _prepare(self, checkpoint: Checkpoint) -> None:
        super()._prepare(checkpoint)
        tokenizer, prompt = self.reader.tokenizer, self.settings["prompt"]
        self.is_chat = self.is_decoder and bool(tokenizer.chat_template)
        self.first_token = tokenizer.bos_token_id or tokenizer.eos_token_id
        known = getattr(checkpoint.config, "task_specific_params", None) or {}
        self.prompt = in_nfc(self._usual_prompt(known) if prompt is None else prompt)
        self.options = self._read_options()
        self.has_an_end = True
        self.longest = self.options.max_new_tokens - bool(self.options.forced_eos_token_id)
        self.overhead = len(self._request(""))
        reserved = self.options.max_new_tokens if self.is_decoder else 0
        self.wanted = self.room = self.reader.limit - self.overhead - reserved
        if self.room < 4:
            raise ValueError(
                f"The prompt and max_new_tokens leave no room for text in the model's "
                f"{self.reader.limit:,} tokens. Shorten one."
            )

    def _usual_prompt(self, known: dict[str, Any]) -> str:
        return ""

    def _read_options(self) -> Any:
        options, given = (
            copy.deepcopy(self.network.generation_config),
            self.settings["generate_options"],
        )
        allowed = vars(options).keys() - {
            "max_length",
            "max_new_tokens",
            "num_return_sequences",
            "return_dict_in_generate",
        }
        if given is not None and not (isinstance(given, Mapping) and given.keys() <= allowed):
            raise ValueError(
                "generate_options must be a dict of transformers' GenerationConfig settings, such "
                f"as num_beams, do_sample or temperature, for one output a row; got {given!r:.200}."
            )
        options.max_new_tokens = int(self.settings["max_new_tokens"] or self.new_tokens)
        options.max_length = self.network.generation_config.max_length = None
        options.num_return_sequences, options.num_beams = 1, options.num_beams or 1
        options.min_length = min(options.min_length or 0, options.max_new_tokens // 2)
        if options.pad_token_id is None:
            options.pad_token_id = self.reader.pad
        options.update(**(given or {}))
        return options


class Translation(Writing):
    new_tokens = 256

    def _prepare(self, checkpoint: Checkpoint) -> None:
        super()._prepare(checkpoint)
        self.wanted = min(self.room, _TRANSLATED_AT_ONCE)

    def _usual_prompt(self, known: dict[str, Any]) -> str:
        prompts = [known[name].get("prefix") for name in known if name.startswith("translation")]
        if any(prompts) or self.is_decoder or self.network.config.model_type == "t5":
            examples = " or ".join(map(repr, prompts or ["translate English to German: "]))
            raise ValueError(f"This model must be told the languages: set prompt to {examples}.")
        return ""


class Summarization(Writing):
    new_tokens = 200

    def _usual_prompt(self, known: dict[str, Any]) -> str:
        needs_one = self.is_decoder or self.network.config.model_type == "t5"
        return known.get("summarization", {}).get("prefix") or ("summarize: " if needs_one else "")


class Generation(Writing):
    """A continuation or, from a chat model, a reply. Also the likelihood of any text."""

    new_tokens = 50

    def score_samples(self, X: Any) -> Floats:
        """Each token is predicted once, in a long text from at least a third of a window."""
        windows, places = [], []
        sequences = self._sequences(X)
        for row, ids in enumerate(sequences):
            done = 1
            for start, stop in overlapping(len(ids), self.reader.limit):
                windows.append(ids[start:stop])
                places.append((row, done - start))
                done = stop
        packed, totals = as_ragged(windows), np.zeros(len(sequences))
        # Logits are as wide as the vocabulary, so fewer tokens fit.
        for batch in self.runner.batches(4 * packed.lengths):
            table = gather(packed, batch)
            with torch.inference_mode():
                logits = self.network(
                    **self.reader.inputs(table, self.runner), use_cache=False
                ).logits
                for window, ids, scores in zip(batch, table, logits, strict=True):
                    (row, first), stop = places[window], (ids != PAD).sum()
                    scores = scores[first - 1 : stop - 1].to(
                        torch.promote_types(scores.dtype, torch.float32)
                    )
                    loss = functional.cross_entropy(
                        scores, self.runner.tensor(ids[first:stop]), reduction="sum"
                    )
                    totals[row] -= to_numpy(loss)
        return totals

    def count_tokens(self, X: Any) -> NDArray[Any]:
        return np.array([len(ids) - 1 for ids in self._sequences(X)])

    def score(self, X: Any, y: Any, sample_weight: Any) -> float:
        if y is not None:
            return super().score(X, y, sample_weight)
        counts = self.count_tokens(X)
        weights = check_weights(sample_weight, len(counts))
        if not (n_tokens := np.average(counts, weights=weights)):
            raise ValueError("There is no token to score: the texts are empty, or weigh 0.")
        return float(np.average(self.score_samples(X), weights=weights) / n_tokens)

    def _prepare(self, checkpoint: Checkpoint) -> None:
        super()._prepare(checkpoint)
        self.has_an_end = self.is_chat or not self.is_decoder  # a reply has, a continuation not

    def _sequences(self, X: Any) -> list[list[int]]:
        if not self.is_decoder:
            raise ValueError("The likelihood of a text needs a decoder-only model, such as GPT-2.")
        texts = [*map(in_nfc, read_documents(X))]
        sequences = [[self.first_token, *ids] for ids in self.reader.ids(texts)]
        for text, ids in zip(texts, sequences, strict=True):
            self.reader.check_length(len(ids) - 1, self.reader.limit - 1, text)
        return sequences

    def _pieces(self, text: str) -> list[str]:
        if (n_tokens := len(self._request(text)) - self.overhead) > self.room:
            raise ValueError(
                f"The text {text[:40]!r}... has {n_tokens:,} tokens, and beside max_new_tokens the "
                f"model has room for {self.room:,}. A prompt cannot be read in windows: shorten it."
            )
        return [text]

    def _decode(self, request: list[int], ids: NDArray[Any]) -> str:
        if self.has_an_end:
            return super()._decode(request, ids)
        # Decoded after its prompt, a continuation keeps its first space.
        before, whole = self.reader.tokenizer.decode(
            [request, [*request, *ids.tolist()]], skip_special_tokens=True
        )
        return whole[len(before) :]
