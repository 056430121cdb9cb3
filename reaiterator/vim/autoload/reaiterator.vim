" The mappings only type what a writer could, and save. What that means is decided in Python.
if exists('g:autoloaded_reaiterator')
  finish
endif
let g:autoloaded_reaiterator = 1
let s:user_cpo = &cpoptions
set cpoptions&vim

let s:separator = '^[ \t*]*[~*]\~\~v\~\~\~'
let s:end = '^\s*\~\~\~\^\~\~\~'
let s:quit = '\\\@1<!;;;---'
let s:marker = '\%(^;;;[#@!]\)\@!\\\@1<!;;;'
let s:mappings = {
      \ 'keep': '<LocalLeader>k', 'again': '<LocalLeader>a', 'continue': '<LocalLeader>c',
      \ 'next': ']v', 'previous': '[v'}

" `host` is 'loop', where a request also quits, or 'watch', where the buffer reloads.
function! reaiterator#attach(host) abort
  let b:reaiterator = a:host
  for [l:name, l:keys] in items(s:mappings)
    let l:plug = '<Plug>(reaiterator-' . l:name . ')'
    if !hasmapto(l:plug, 'n') && empty(maparg(l:keys, 'n'))
      execute 'nmap <buffer>' l:keys l:plug
    endif
  endfor
  call s:highlight()
  augroup reaiterator
    autocmd! * <buffer>
    autocmd Syntax,BufReadPost <buffer> call s:highlight()
    autocmd FileChangedShell <buffer> call s:changed_on_disk()
    autocmd BufReadPost <buffer> call s:reloaded()
  augroup END
  if a:host ==# 'watch' && !exists('s:timer')
    let s:timer = timer_start(200, function('s:tick'), {'repeat': -1})
  endif
endfunction

function! reaiterator#jump(direction) abort
  let l:start = getcurpos()
  normal! m'
  if a:direction < 0 && s:candidate()
    call cursor(s:candidate(), 1)
  endif
  if search(s:separator, a:direction > 0 ? 'w' : 'bw')
    call cursor(line('.') + 1, 1)
  else
    call setpos('.', l:start)
  endif
endfunction

" The loop can only name a line. Outside a candidate, the place to write on is that line's end.
function! reaiterator#to_prompt_end() abort
  if !s:candidate()
    let l:quit = match(getline('.'), s:quit)
    call cursor(line('.'), l:quit < 0 ? col('$') : max([1, l:quit]))
  endif
endfunction

function! reaiterator#keep() abort
  if !s:candidate()
    return s:warn('The cursor is not in a candidate.')
  endif
  call setline(s:candidate(), substitute(getline(s:candidate()), '^\*\?', '*', ''))
  call s:request()
endfunction

function! reaiterator#again() abort
  let l:separators = filter(range(1, s:last_line()), 'getline(v:val) =~# s:separator')
  for l:line in l:separators
    call setline(l:line, substitute(substitute(getline(l:line), '\*', '', 'g'), '\~*v', '\~\~\~v', ''))
  endfor
  " A lone candidate would count as picked. Two are undecided, and any edits in them are noticed.
  let l:end = len(l:separators) == 1 ? match(getline(1, '$'), s:end, l:separators[0]) : -1
  if l:end > 0
    call append(l:end, getline(l:separators[0], l:end))
  endif
  call append(0, ';;;!')
  call s:request()
endfunction

" Goes on after the character under the cursor. In a candidate, keeps it up to there.
function! reaiterator#continue() abort
  let l:text = getline('.')
  let l:split = col('.') - 1 + len(matchstr(l:text, '.', col('.') - 1))
  let [l:head, l:tail] = [strpart(l:text, 0, l:split), strpart(l:text, l:split)]
  if s:candidate() && s:candidate() < line('.')
    let l:stop = search(s:separator . '\|' . s:end . '\|^.*' . s:marker, 'nW')
    let l:last = l:stop ? l:stop - 1 : line('.')
    call setline('.', l:head)
    if l:last > line('.')
      call deletebufline('%', line('.') + 1, l:last)
    endif
    return reaiterator#keep()
  endif
  if search(s:separator . '\|' . s:end, 'cnW', s:last_line()) || s:candidate()
    return s:warn('Keep or delete the candidates first.')
  endif
  if (line('.') < line('$') || l:tail !=# '') && l:tail !~# '^;;;---'
    " A marker straight after a semicolon or a backslash would be read differently.
    let l:lines = l:head =~# '[;\\]$' ? [l:head, ';;;---^' . l:tail] : [l:head . ';;;---' . l:tail]
  else
    let l:lines = [l:text]
  endif
  " A quit marker further up would hide this place.
  let l:lines[0] = s:without_quit(l:head) . strpart(l:lines[0], len(l:head))
  for l:line in filter(range(1, line('.') - 1), 'getline(v:val) =~# s:quit')
    call setline(l:line, s:without_quit(getline(l:line)))
  endfor
  call setline('.', l:lines[0])
  call append('.', l:lines[1:])
  call append(0, ';;;!')
  call s:request()
endfunction

function! s:without_quit(text) abort
  if a:text =~# '^;;;[#@]'
    return a:text
  endif
  let l:text = substitute(a:text, s:quit . '\^', ';;;^', 'g')
  return substitute(l:text, s:quit, l:text ==# ';;;---' ? ';;;' : '', 'g')
endfunction

" The separator line of the candidate under the cursor, or 0. A marker in between may have ended a
" skip in which that separator was only parked.
function! s:candidate() abort
  let l:line = getline('.') =~# s:separator . '\|' . s:end ? line('.')
        \ : search(s:separator . '\|' . s:end, 'bnW')
  let l:marked = match(getline(l:line + 1, '.'), s:marker) >= 0
  return getline(l:line) =~# s:separator && !l:marked ? l:line : 0
endfunction

" The line of the first quit marker, or else the last.
function! s:last_line() abort
  let l:line = match(getline(1, '$'), '^\%(;;;[#@]\)\@!.*' . s:quit) + 1
  return l:line ? l:line : line('$')
endfunction

function! s:request() abort
  if b:reaiterator ==# 'loop'
    xit
  else
    let b:reaiterator_waiting = 1
    call s:save()
    echo 'reaiterator: saved; waiting for `reaiterator watch`'
  endif
endfunction

function! s:tick(timer) abort
  if get(b:, 'reaiterator', '') !=# 'watch' || mode(1) !=# 'n' || getcmdwintype() !=# ''
    return
  endif
  let [l:waiting, l:undoreload] = [get(b:, 'reaiterator_waiting'), &undoreload]
  set undoreload=-1
  try
    silent! execute 'checktime' bufnr('%')
  finally
    let &undoreload = l:undoreload
  endtry
  if l:waiting && !b:reaiterator_waiting
    echo ''
    let l:first = match(getline(1, '$'), s:separator)
    if l:first >= 0
      call cursor(l:first + 2, 1)
    endif
  elseif l:waiting && &modified
    " Saving what is typed during a round lets the watch merge it with the candidates.
    call s:save()
  endif
endfunction

" Reloading our own save is not yet the answer.
function! s:reloaded() abort
  let l:asking = getline(1) ==# ';;;!' || match(getline(1, '$'), '^\*\~\+v\~') >= 0
  let b:reaiterator_waiting = l:asking && get(b:, 'reaiterator_waiting')
endfunction

function! s:changed_on_disk() abort
  if v:fcs_reason ==# 'conflict'
    let b:reaiterator_behind = get(b:, 'reaiterator_waiting')
    let v:fcs_choice = b:reaiterator_behind ? '' : 'ask'
  elseif v:fcs_reason !=# 'deleted'
    let v:fcs_choice = 'reload'
  endif
endfunction

function! s:save() abort
  if !get(b:, 'reaiterator_behind')
    silent update
    return
  endif
  " The answer came while we were typing. :write would stop to ask, but the watch has that
  " answer in its history, and answers this save in turn.
  let l:copy = tempname()
  silent execute 'noautocmd keepalt write' fnameescape(l:copy)
  if writefile(readfile(l:copy, 'b'), expand('%:p'), 'b') == 0
    setlocal nomodified
    let b:reaiterator_behind = 0
  endif
  call delete(l:copy)
endfunction

function! s:warn(message) abort
  echohl WarningMsg | echo 'reaiterator: ' . a:message | echohl None
endfunction

function! s:highlight() abort
  silent! syntax clear reaiteratorCandidate reaiteratorSeparator reaiteratorEscape
  silent! syntax clear reaiteratorMarker reaiteratorHidden reaiteratorDirective reaiteratorNote
  " Ours start inside the file's own syntax too, but not inside each other.
  let l:anywhere = ' containedin=ALLBUT,reaiteratorHidden,reaiteratorNote,reaiteratorDirective,'
        \ . 'reaiteratorMarker,reaiteratorEscape,reaiteratorSeparator,reaiteratorCandidate extend'
  execute 'syntax match reaiteratorEscape /\\\%(\\\|;;;\|\~\+[v^]\~\+\)/' . l:anywhere
  execute 'syntax match reaiteratorMarker /;;;\^\?/' . l:anywhere
  execute 'syntax region reaiteratorHidden matchgroup=reaiteratorMarker start=/;;;-\^\?/'
        \ . ' skip=/\\;;;\|^;;;[#@!].*/ end=/\ze;;;/' . l:anywhere
  execute 'syntax region reaiteratorHidden matchgroup=reaiteratorMarker start=/;;;---\^\?/'
        \ . ' end=/\%$/' . l:anywhere
  execute 'syntax match reaiteratorNote /^;;;#.*/' . l:anywhere
  execute 'syntax match reaiteratorDirective /^;;;\%(@.*\|!\s*$\)/' . l:anywhere
  execute 'syntax region reaiteratorCandidate start=/' . s:separator . '/'
        \ . ' end=/' . s:end . '.*/ end=/\ze' . s:quit . '/ keepend' . l:anywhere
  execute 'syntax match reaiteratorSeparator /\%(' . s:separator . '\|' . s:end . '\).*/'
        \ . ' containedin=reaiteratorCandidate,reaiteratorHidden contained'
  syntax sync fromstart
  highlight default reaiteratorHidden ctermfg=DarkGray guifg=#808080
  highlight default link reaiteratorNote reaiteratorHidden
  highlight default link reaiteratorMarker Special
  highlight default link reaiteratorDirective PreProc
  highlight default link reaiteratorSeparator Title
  highlight default link reaiteratorCandidate Identifier
endfunction

let &cpoptions = s:user_cpo
