// Each script hands tenon the line up to the cursor, and gets lines of a word, a tab and a description.
// With no answer, the shell completes file names. So a script never goes out of date.
export const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_tenon() {
  local line=\${COMP_LINE:0:COMP_POINT} word
  # bash replaces only what follows the last colon or equals sign.
  local last=\${line##*[[:space:]]}
  local kept=\${last%"\${last##*[:=]}"}
  COMPREPLY=()
  while IFS=$'\\t' read -r word _; do
    COMPREPLY+=("\${word#"$kept"}")
  done < <(tenon completions "--line=$line" 2>/dev/null </dev/null)
}
complete -o default -F _tenon tenon
`,
  zsh: `#compdef tenon
_tenon() {
  local -a found
  found=(\${(f)"$(tenon completions "--line=\${words[1,CURRENT-1]} $PREFIX" 2>/dev/null </dev/null)"})
  found=(\${found//:/\\\\:})
  found=(\${found/$'\\t'/:})
  if (( $#found )); then _describe tenon found; else _files; fi
}
if [[ $funcstack[1] == _tenon ]]; then _tenon; else compdef _tenon tenon; fi
`,
  fish: `function __tenon_complete
  set -l found (tenon completions "--line="(commandline -cp | string collect) 2>/dev/null </dev/null)
  if set -q found[1]; string join \\n -- $found; else; __fish_complete_path (commandline -ct); end
end
complete -c tenon -f -a '(__tenon_complete)'
`,
  powershell: `Register-ArgumentCompleter -Native -CommandName tenon -ScriptBlock {
  param($word, $command, $cursor)
  $length = $cursor - $command.Extent.StartOffset
  $line = $command.ToString().PadRight($length).Substring(0, $length)
  tenon completions "--line=$line" 2>$null | ForEach-Object {
    $value, $description = $_ -split "\`t"
    [System.Management.Automation.CompletionResult]::new($value, $value, 'ParameterValue', "$description ")
  }
}
`,
  elvish: `use str
set edit:completion:arg-completer[tenon] = {|@words|
  var found = [(tenon completions --line=(str:join ' ' $words) 2>/dev/null </dev/null)]
  for line $found { str:split "\\t" $line | take 1 }
  if (== (count $found) 0) { edit:complete-filename $words[-1] }
}
`,
};
