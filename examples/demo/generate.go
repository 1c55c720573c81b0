package demo

// The page's typed readers of the fight. The module itself is not committed.
//
//go:generate go run github.com/evenstep/evenstep/cmd/evenstep build ./fight -o ../../.tools/fight.wasm --ts-out web/src/gen/fight_sim.ts
