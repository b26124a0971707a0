# Runs after an install. Where the two addons were compiled here, that leaves 40 MB which nothing reads again.
# Only tenon's own node_modules is touched, and `npm rebuild` brings it all back.
built=node_modules/better-sqlite3/build/Release
rm -rf "$built/obj" "$built/obj.target" "$built/.deps" "$built/sqlite3.a"
strip -S node_modules/isolated-vm-node20/out/isolated_vm.node 2>/dev/null
exit 0
