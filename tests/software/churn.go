// C allocation from many goroutines, while the collector runs and preempts them with signals.
package main

/*
#include <dlfcn.h>
#include <stdlib.h>

#include "minesweeper.h"

static struct minesweeper_counters read_counters(void) {
    struct minesweeper_counters counters = {0};
    __typeof__(minesweeper_read_counters) *read = dlsym(RTLD_DEFAULT, "minesweeper_read_counters");
    if (read != NULL) read(&counters, sizeof counters);
    return counters;
}
*/
import "C"

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"unsafe"
)

func churn(worker int) {
	var held [64]struct {
		block    unsafe.Pointer
		contents []byte
	}
	for round := 0; round < 20000; round++ {
		slot := &held[round%len(held)]
		if !bytes.Equal(C.GoBytes(slot.block, C.int(len(slot.contents))), slot.contents) {
			panic("a live block was changed")
		}
		C.free(slot.block)
		slot.contents = bytes.Repeat([]byte{byte(worker), byte(round)}, 1+round*7%1000)
		slot.block = C.CBytes(slot.contents)
		if round%5000 == 0 {
			runtime.GC()
		}
	}
}

func main() {
	var group sync.WaitGroup
	for worker := 0; worker < 8; worker++ {
		group.Add(1)
		go func(worker int) {
			defer group.Done()
			churn(worker)
		}(worker)
	}
	if err := exec.Command("true").Run(); err != nil {
		panic(err)
	}
	group.Wait()
	// Go leaves without running C's destructors, so the library prints nothing itself.
	counters := C.read_counters()
	json.NewEncoder(os.Stdout).Encode(map[string]C.uint64_t{
		"protection":        counters.protection,
		"mode":              counters.mode,
		"sweeps":            counters.sweeps,
		"incomplete_sweeps": counters.incomplete_sweeps,
		"released_bytes":    counters.released_bytes,
	})
}
