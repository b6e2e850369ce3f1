//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define TWICE(name, offset, word) \
	DATA name<>+offset+0(SB)/8, word; \
	DATA name<>+offset+8(SB)/8, word
#define VECTOR(name, word) \
	TWICE(name, 0, word); \
	TWICE(name, 16, word); \
	GLOBL name<>(SB), RODATA|NOPTR, $32

VECTOR(zeros, $0x3030303030303030)
VECTOR(nines, $0x0909090909090909)
VECTOR(quotes, $0x2222222222222222)
VECTOR(backslashes, $0x5c5c5c5c5c5c5c5c)
VECTOR(braces, $0x7d7d7d7d7d7d7d7d)
VECTOR(by10, $0x010a010a010a010a)
VECTOR(by100, $0x0001006400010064)
VECTOR(by10000, $0x0001271000012710)

// The 16 bytes at offset n shuffle n digits to the end of a register, behind zeros.
TWICE(alignRight, 0, $0x8080808080808080)
DATA alignRight<>+16(SB)/8, $0x0706050403020100
DATA alignRight<>+24(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL alignRight<>(SB), RODATA|NOPTR, $32

#define STEP R8
#define LITERALS R9
#define START R10
#define END R11
#define INTO DI
#define POS SI

// Every load starts at or before END, so that it stays within the padding.
// A hole may end past END: the literal that follows it then fails.

// func matchVector(steps *step, literals *byte, text []byte, into *Captures) int
TEXT ·matchVector(SB), NOSPLIT, $0-56
	MOVQ steps+0(FP), STEP
	MOVQ literals+8(FP), LITERALS
	MOVQ text_base+16(FP), START
	MOVQ text_len+24(FP), END
	MOVQ into+40(FP), INTO
	ADDQ START, END
	MOVQ START, POS
	LEAQ alignRight<>(SB), R12

literal:
	MOVL step_offset(STEP), BX
	MOVL step_length(STEP), CX
	ADDQ LITERALS, BX
	MOVQ POS, DX
	ADDQ CX, POS
	CMPQ POS, END
	JA   mismatch

compare:
	VMOVDQU   (DX), Y0
	VPCMPEQB  (BX), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	CMPQ      CX, $32
	JBE       lastBytes
	TESTL     AX, AX
	JNZ       mismatch
	ADDQ      $32, DX
	ADDQ      $32, BX
	SUBQ      $32, CX
	JMP       compare

lastBytes:
	BZHIL CX, AX, AX
	JNZ   mismatch

	MOVL step_hole(STEP), BX
	ADDQ $step__size, STEP
	CMPL BX, $const_holeText
	JAE  place
	CMPL BX, $const_holeNone
	JEQ  matched

	VMOVDQU   (POS), X0
	VPSUBB    zeros<>(SB), X0, X0
	VPMINUB   nines<>(SB), X0, X1
	VPCMPEQB  X0, X1, X1
	VPMOVMSKB X1, AX
	NOTL      AX                   // also sets the bits from 16 up, which ends the count there
	TZCNTL    AX, CX
	JZ        mismatch             // no digit
	ADDQ      CX, POS
	CMPL      BX, $const_holeDigits
	JEQ       literal

	// Combine the digits in pairs, in fours, in eights, and then all.
	VPSHUFB    (R12)(CX*1), X0, X0
	VPMADDUBSW by10<>(SB), X0, X0
	VPMADDWD   by100<>(SB), X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   by10000<>(SB), X0, X0
	VMOVQ      X0, AX
	MOVL       AX, DX
	SHRQ       $32, AX
	IMULQ      $100000000, DX
	ADDQ       DX, AX

capture:
	MOVQ AX, (INTO)
	ADDQ $8, INTO
	JMP  literal

place:
	MOVQ    POS, DX
	VMOVDQU quotes<>(SB), Y2
	VMOVDQU backslashes<>(SB), Y3
	JEQ     search                // the hole is holeText
	VMOVDQU braces<>(SB), Y2
	VMOVDQU Y2, Y3

search:
	VPCMPEQB  (POS), Y2, Y0
	VPCMPEQB  (POS), Y3, Y1
	VPOR      Y0, Y1, Y0
	VPMOVMSKB Y0, AX
	TZCNTL    AX, AX
	JCC       found               // the mask was not empty
	ADDQ      $32, POS
	CMPQ      POS, END
	JBE       search

mismatch:
	MOVQ START, POS

matched:
	SUBQ START, POS
	MOVQ POS, ret+48(FP)
	VZEROUPPER
	RET

found:
	ADDQ AX, POS
	MOVQ POS, AX
	SUBQ START, AX
	SUBQ START, DX
	SHLQ $32, DX
	ORQ  DX, AX
	JMP  capture
