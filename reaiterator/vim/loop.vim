" Sourced when the loop starts Vim or Neovim. It changes nothing outside that one run.
" A Vim built without scripting skips the whole block.
if 1
  execute 'source' fnameescape(expand('<sfile>:p:h') . '/autoload/reaiterator.vim')
  execute 'source' fnameescape(expand('<sfile>:p:h') . '/plugin/reaiterator.vim')
  call reaiterator#attach('loop')
  setlocal linebreak
  autocmd reaiterator VimEnter <buffer> call reaiterator#to_prompt_end()
endif
