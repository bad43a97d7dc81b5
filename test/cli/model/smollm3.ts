/** It has the habits of SmolLM3's template: the switches, the date, `string`, and no `tool_calls`. */
const TEMPLATE = `{% set system = messages[0].content if messages[0].role == "system" else "" %}
{% if "/system_override" not in system %}
{{ strftime_now("%d %B %Y") }}, {{ "thinking" if enable_thinking or "/think" in system else "direct" }}
{% endif %}
{{ system.replace("/no_think", "").replace("/think", "").replace("/system_override", "") }}
{% for tool in xml_tools[:] %}
{{ tool | string }}
{% endfor %}
{# <tool_call>{"name": ..., "arguments": ...}</tool_call> #}
{% for message in messages if message.role != "system" %}
[{{ message.role }}] {% generation %}{{ message.content }}{% endgeneration %}<|im_end|>
{% endfor %}`;

const WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
const TAGS = ["think", "code", "tool_call", "tool_response"].flatMap((tag) => [
  `<${tag}>`,
  `</${tag}>`,
]);

/** The files of a one-layer SmolLM3 of made-up weights. Its tokens are bytes, " ." and the tags. */
export function smolLm3(): Record<string, string | Buffer> {
  let next = 256;
  const bytes = Array.from({ length: 256 }, (_, byte) => {
    const printable = (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
    return String.fromCharCode(printable ? byte : next++);
  });
  const plain = [...bytes, "Ġ."];
  const added_tokens = ["<|im_end|>", ...TAGS].map((content, i) => ({
    id: plain.length + i,
    content,
    special: i === 0,
  }));
  const vocab_size = plain.length + added_tokens.length;
  const layer = (name: string) => `model.layers.0.${name}`;
  const matrices = [
    ...["q", "k", "v", "o"].map((name) => layer(`self_attn.${name}_proj`)),
    ...["gate", "up", "down"].map((name) => layer(`mlp.${name}_proj`)),
  ];
  const norms = ["model.norm", layer("input_layernorm"), layer("post_attention_layernorm")];
  return {
    "chat_template.jinja": TEMPLATE,
    "config.json": JSON.stringify({
      model_type: "smollm3",
      hidden_size: 64,
      intermediate_size: 64,
      num_hidden_layers: 1,
      num_attention_heads: 1,
      num_key_value_heads: 1,
      max_position_embeddings: 512,
      no_rope_layer_interval: 4,
      rms_norm_eps: 1e-6,
      vocab_size,
      bos_token_id: plain.length,
      eos_token_id: plain.length,
    }),
    "tokenizer.json": JSON.stringify({
      pre_tokenizer: {
        pretokenizers: [{ pattern: { Regex: WORDS } }, { type: "ByteLevel", use_regex: false }],
      },
      added_tokens,
      model: {
        type: "BPE",
        vocab: Object.fromEntries(plain.map((text, id) => [text, id])),
        merges: [["Ġ", "."]],
      },
    }),
    "model.safetensors": safetensors([
      ["model.embed_tokens", [vocab_size, 64]],
      ...matrices.map((name) => [name, [64, 64]]),
      ...norms.map((name) => [name, [64]]),
    ]),
  };
}

function safetensors(shapes): Buffer {
  const entries = {};
  let end = 0;
  for (const [name, shape] of shapes) {
    const start = end;
    end += shape.reduce((bytes, length) => bytes * length, 4);
    entries[`${name}.weight`] = { dtype: "F32", shape, data_offsets: [start, end] };
  }
  const header = Buffer.from(JSON.stringify(entries));
  const values = Float32Array.from({ length: end / 4 }, (_, i) => Math.sin(i * i) / 4);
  const length = BigUint64Array.of(BigInt(header.length));
  return Buffer.concat([Buffer.from(length.buffer), header, Buffer.from(values.buffer)]);
}
