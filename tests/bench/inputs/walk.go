// walk FILE WALKS LEAST_DEPTH DEPTH_RANGE SEED writes a Go heap profile of random walks through
// the functions step0 to step999, which the script beside this file generates.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
)

var seed uint64
var kept [4096][]byte

func next(limit uint64) uint64 {
	seed = seed*6364136223846793005 + 1442695040888963407
	return seed >> 33 % limit
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func argument(index int) uint64 {
	return must(strconv.ParseUint(os.Args[index], 10, 64))
}

func main() {
	walks, leastDepth, depthRange := argument(2), argument(3), argument(4)
	seed = argument(5)
	runtime.MemProfileRate = 1
	for i := uint64(0); i < walks; i++ {
		kept[i%uint64(len(kept))] = step0(leastDepth + next(depthRange))
	}
	runtime.MemProfileRate = 0
	runtime.GC()
	file := must(os.Create(os.Args[1]))
	must(0, pprof.Lookup("allocs").WriteTo(file, 0))
	must(0, file.Close())
}
