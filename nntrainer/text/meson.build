# Tokenizers and chat templates, which are part of the language library.
text_needs = [
  dependency('libpcre2-8', version: '>= 10.40', include_type: 'system', required: get_option('language')),
  dependency('libutf8proc', include_type: 'system', required: get_option('language')),
]
text_sources = files(
  'datum.cpp',
  'datum_parse.cpp',
  'datum_print.cpp',
  'jinja/builtins.cpp',
  'jinja/lexer.cpp',
  'jinja/operators.cpp',
  'jinja/parser.cpp',
  'jinja/render.cpp',
  'marked_text.cpp',
  'tokens/added_tokens.cpp',
  'tokens/normalizer.cpp',
  'tokens/pre_tokenizer.cpp',
  'tokens/regex.cpp',
  'tokens/tokenizer.cpp',
  'tokens/tokenizer_file.cpp',
  'tokens/word_model.cpp',
  'unicode.cpp',
)
