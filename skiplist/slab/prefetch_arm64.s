#include "textflag.h"

// func prefetch(start unsafe.Pointer, sizeBytes uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVD start+0(FP), R0
	MOVD sizeBytes+8(FP), R1
	ADD  R0, R1
	AND  $-64, R0

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  line
	RET

// func prefetchEach(starts unsafe.Pointer, n int, sizeBytes uintptr)
TEXT ·prefetchEach(SB), NOSPLIT, $0-24
	MOVD starts+0(FP), R2
	MOVD n+8(FP), R3
	MOVD sizeBytes+16(FP), R4

item:
	MOVD.P 8(R2), R0
	ADD    R0, R4, R1
	AND    $-64, R0

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  line
	SUB  $1, R3
	CBNZ R3, item
	RET
