#include "textflag.h"

// func prefetch(start unsafe.Pointer, sizeBytes uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ sizeBytes+8(FP), CX
	ADDQ AX, CX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, CX
	JB         line
	RET

// func prefetchEach(starts unsafe.Pointer, n int, sizeBytes uintptr)
TEXT ·prefetchEach(SB), NOSPLIT, $0-24
	MOVQ starts+0(FP), SI
	MOVQ n+8(FP), DI
	MOVQ sizeBytes+16(FP), BX

item:
	MOVQ (SI), AX
	LEAQ -1(AX)(BX*1), CX

	// The last byte has its own prefetch, so that the number of rounds does not depend on alignment.
	PREFETCHT0 (CX)

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, CX
	JB         line
	ADDQ       $8, SI
	DECQ       DI
	JNE        item
	RET
