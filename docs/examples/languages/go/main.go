// Driver is wickra-backtest as a `cmd:` engine, with cgo and ../c-library.
//
//	go build
//	pytest --wickra-engine=cmd:./driver
package main

// #cgo LDFLAGS: -lwickra_backtest
// #include <stdlib.h>
// #include <wickra_backtest.h>
import "C"

import (
	"encoding/json"
	"io"
	"log"
	"os"
	"unsafe"
)

// Decoded into `any`, the times would become float64 and be rounded.
type request struct {
	ID       string
	Strategy json.RawMessage
	Capital  C.double
	Candles  struct {
		Time                           []C.int64_t
		Open, High, Low, Close, Volume []C.double
	}
	Data json.RawMessage
}

type reply struct {
	ID      string          `json:"id"`
	Report  json.RawMessage `json:"report,omitempty"`
	Version string          `json:"version,omitempty"`
	Error   string          `json:"error,omitempty"`
}

func answer(r request) reply {
	if r.Data != nil {
		return reply{ID: r.ID, Error: "this driver takes candles only"}
	}
	spec := C.CString(string(r.Strategy))
	defer C.free(unsafe.Pointer(spec))
	var out *C.char
	c := r.Candles
	status := C.wickra_backtest_run(
		unsafe.SliceData(c.Open), unsafe.SliceData(c.High), unsafe.SliceData(c.Low),
		unsafe.SliceData(c.Close), unsafe.SliceData(c.Volume), unsafe.SliceData(c.Time),
		C.size_t(len(c.Time)), spec, r.Capital, &out)
	defer C.wickra_backtest_free_string(out)
	if status != 0 {
		return reply{ID: r.ID, Error: C.GoString(out)}
	}
	version := C.GoString(C.wickra_backtest_version())
	return reply{ID: r.ID, Report: json.RawMessage(C.GoString(out)), Version: version}
}

func main() {
	// Not a bufio.Scanner, which stops at a line of 64 KiB.
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		if err := requests.Decode(&r); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if err := replies.Encode(answer(r)); err != nil {
			log.Fatal(err)
		}
	}
}
