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
