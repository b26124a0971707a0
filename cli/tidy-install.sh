# Runs after an install, and removes what nothing reads again: what compiling the two addons left behind,
# and the script engine's binaries for other systems. Only tenon's own node_modules is touched.
built=node_modules/better-sqlite3/build/Release
rm -rf "$built/obj" "$built/obj.target" "$built/.deps" "$built/sqlite3.a"
strip -S node_modules/isolated-vm-node20/out/isolated_vm.node 2>/dev/null
# This package ships with a tarball of itself.
rm -f node_modules/isolated-vm/isolated-vm-*.tgz

# By system and not by processor, since one Mac runs Node for two.
system=$(node -p process.platform) || exit 0
for prebuilt in node_modules/isolated-vm/prebuilds/*; do
  case ${prebuilt##*/} in "$system"-*) ;; *) rm -rf "$prebuilt" ;; esac
done
exit 0
