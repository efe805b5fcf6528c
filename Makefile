export CGO_ENABLED := 0
# Property tests draw the same cases every time, unless given another seed.
export RAPID_SEED ?= 1

.PHONY: run build test bench

run: build
	bin/rankd $(ARGS)

build:
	go build -o bin/rankd ./cmd/rankd

test:
	go test ./...

bench: build
	go run ./bench --rankd bin/rankd $(ARGS)
