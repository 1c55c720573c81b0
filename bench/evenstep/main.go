// Evenstep serves the benchmarks' game in one process. It links no cluster.
package main

import (
	"flag"
	"log"

	"github.com/evenstep/evenstep/bench/internal/host"
)

func main() {
	h := host.FromFlags()
	flag.Parse()
	srv := h.NewServer()
	h.Define(srv)
	addr, err := host.Listen(srv)
	if err == nil {
		err = h.Answer(addr)
	}
	if err != nil {
		log.Fatal(err)
	}
}
