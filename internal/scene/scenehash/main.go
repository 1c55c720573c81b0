// Scenehash prints the hash of the scene on standard error. It prints with the
// built-in, so that its size is that of a simulation and no more.
package main

import "github.com/evenstep/evenstep/internal/scene"

func main() {
	hash, err := scene.Hash()
	if err != nil {
		panic(err)
	}
	println(hash)
}
