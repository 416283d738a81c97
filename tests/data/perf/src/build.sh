#!/bin/sh
# Run in the folder that holds src/; writes bin/.
set -e
F="-O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -Wl,--build-id"
L='-pthread -Lbin -lstone -ldl -Wl,-rpath,$ORIGIN'
mkdir -p bin
gcc $F -shared -fPIC src/stone.c -o bin/libstone.so
for g in rye oat; do gcc $F -shared -fPIC -DGRAIN=${g}_work src/plug.c -o bin/plug_$g.so; done
gcc $F -pie -fPIE src/mill.c -o bin/mill $L
gcc $F -no-pie src/mill.c -o bin/mill-nopie $L
gcc $F -pie -fPIE -DSTRIPPED -Wl,--build-id=md5 src/mill.c -o bin/mill-stripped $L
objcopy --only-keep-debug bin/mill-stripped bin/mill-stripped.debug
strip bin/mill-stripped
objcopy --add-gnu-debuglink=bin/mill-stripped.debug bin/mill-stripped
gcc $F -O2 -fomit-frame-pointer src/mill.c -o bin/mill-nofp $L
gcc -m32 -O2 -fomit-frame-pointer -nostdlib -static -fno-pie -Wl,--build-id -Wl,-z,noseparate-code src/i386.c -o bin/i386
