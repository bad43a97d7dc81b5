;; Moves the marked parts of Python's memory out and in. A snapshot is a list of records:
;; - Within the image, where a cell changes a word here and there: a card's address, 16 bits that
;;   say which of its words differ from the image, and those words.
;; - Past the image: the address, length and bytes of a run, which is a row of marked cards.
(module
  (import "env" "live" (memory $live 1))
  (import "env" "marks" (memory $marks 1))
  (import "env" "image" (memory $image 1))
  (import "env" "snapshots" (memory $snapshots 0))
  (import "env" "imageSize" (global $imageSize i32))

  ;; A card is 64 bytes, as in marks.ts.
  (global $cardBits i32 (i32.const 6))
  (global $start (mut i32) (i32.const 0))
  (global $end (mut i32) (i32.const 0))

  ;; The first card from $card whose mark is $mark (all ones, or zero). $cards if none is.
  (func $find (param $card i32) (param $cards i32) (param $mark i32) (result i32)
    (local $found i32)
    (loop $next
      (if (i32.ge_u (local.get $card) (local.get $cards)) (then (return (local.get $cards))))
      (local.set $found
        (i8x16.bitmask
          (i8x16.eq (v128.load $marks (local.get $card)) (i8x16.splat (local.get $mark)))))
      (if (i32.eqz (local.get $found))
        (then (local.set $card (i32.add (local.get $card) (i32.const 16))) (br $next))))
    (call $least (i32.add (local.get $card) (i32.ctz (local.get $found))) (local.get $cards)))

  (func $least (param $a i32) (param $b i32) (result i32)
    (select (local.get $a) (local.get $b) (i32.lt_u (local.get $a) (local.get $b))))

  (func $cardOf (param $address i32) (result i32)
    (i32.shr_u (local.get $address) (global.get $cardBits)))

  ;; Moves $start and $end to the run after $end, and gives its length: 0 if none is before $limit.
  ;; No run crosses the end of the image.
  (func $nextRun (param $limit i32) (result i32)
    (local $first i32)
    (local.set $first
      (call $find (call $cardOf (global.get $end)) (call $cardOf (local.get $limit)) (i32.const -1)))
    (global.set $start (i32.shl (local.get $first) (global.get $cardBits)))
    (if (call $inImage (global.get $start))
      (then (local.set $limit (call $least (local.get $limit) (global.get $imageSize)))))
    (global.set $end
      (i32.shl
        (call $find (local.get $first) (call $cardOf (local.get $limit)) (i32.const 0))
        (global.get $cardBits)))
    (i32.sub (global.get $end) (global.get $start)))

  (func $inImage (param $address i32) (result i32)
    (i32.lt_u (local.get $address) (global.get $imageSize)))

  ;; One bit for each of the four words at $at that differs from the image.
  (func $changedOf4 (param $at i32) (result i32)
    (i32x4.bitmask (i32x4.ne (v128.load $live (local.get $at)) (v128.load $image (local.get $at)))))

  (func $changedWords (param $at i32) (result i32)
    (i32.or
      (i32.or
        (call $changedOf4 (local.get $at))
        (i32.shl (call $changedOf4 (i32.add (local.get $at) (i32.const 16))) (i32.const 4)))
      (i32.or
        (i32.shl (call $changedOf4 (i32.add (local.get $at) (i32.const 32))) (i32.const 8))
        (i32.shl (call $changedOf4 (i32.add (local.get $at) (i32.const 48))) (i32.const 12)))))

  (func $firstWord (param $card i32) (param $words i32) (result i32)
    (i32.add (local.get $card) (i32.shl (i32.ctz (local.get $words)) (i32.const 2))))

  (func $otherWords (param $words i32) (result i32)
    (i32.and (local.get $words) (i32.sub (local.get $words) (i32.const 1))))

  ;; Marks exactly the cards that hold these bytes.
  (func $mark (export "mark") (param $start i32) (param $length i32)
    (if (local.get $length)
      (then
        (memory.fill $marks (call $cardOf (local.get $start)) (i32.const -1)
          (i32.sub
            (call $cardOf (i32.sub (i32.add (local.get $start) (local.get $length)) (i32.const 1)))
            (i32.sub (call $cardOf (local.get $start)) (i32.const 1)))))))

  ;; Each of these three gives where its records end, and writes them only if $write is set.
  (func $saveCard (param $card i32) (param $at i32) (param $write i32) (result i32)
    (local $words i32)
    (if (i32.eqz (local.tee $words (call $changedWords (local.get $card))))
      (then (return (local.get $at))))
    (if (i32.eqz (local.get $write))
      (then
        (return
          (i32.add (i32.add (local.get $at) (i32.const 6))
            (i32.shl (i32.popcnt (local.get $words)) (i32.const 2))))))
    (i32.store $snapshots (local.get $at) (local.get $card))
    (i32.store16 $snapshots offset=4 (local.get $at) (local.get $words))
    (local.set $at (i32.add (local.get $at) (i32.const 6)))
    (loop $next
      (i32.store $snapshots (local.get $at)
        (i32.load $live (call $firstWord (local.get $card) (local.get $words))))
      (local.set $at (i32.add (local.get $at) (i32.const 4)))
      (br_if $next (local.tee $words (call $otherWords (local.get $words)))))
    (local.get $at))

  (func $saveRun (param $length i32) (param $at i32) (param $write i32) (result i32)
    (local $card i32)
    (if (call $inImage (local.tee $card (global.get $start)))
      (then
        (loop $next
          (local.set $at (call $saveCard (local.get $card) (local.get $at) (local.get $write)))
          (local.set $card (i32.add (local.get $card) (i32.const 64)))
          (br_if $next (i32.lt_u (local.get $card) (global.get $end))))
        (return (local.get $at))))
    (if (local.get $write)
      (then
        (i32.store $snapshots (local.get $at) (global.get $start))
        (i32.store $snapshots offset=4 (local.get $at) (local.get $length))
        (memory.copy $snapshots $live
          (i32.add (local.get $at) (i32.const 8)) (global.get $start) (local.get $length))))
    (i32.add (local.get $at) (i32.add (local.get $length) (i32.const 8))))

  (func (export "save") (param $from i32) (param $to i32) (param $at i32) (param $write i32)
    (result i32)
    (local $length i32)
    (global.set $end (local.get $from))
    (loop $runs
      (if (local.tee $length (call $nextRun (local.get $to)))
        (then
          (local.set $at (call $saveRun (local.get $length) (local.get $at) (local.get $write)))
          (br $runs))))
    (local.get $at))

  ;; Each of these two applies the record at $at, and gives where the next one is.
  (func $loadCard (param $card i32) (param $at i32) (result i32)
    (local $words i32)
    (i32.store8 $marks (call $cardOf (local.get $card)) (i32.const -1))
    (local.set $words (i32.load16_u $snapshots offset=4 (local.get $at)))
    (local.set $at (i32.add (local.get $at) (i32.const 6)))
    (loop $next
      (i32.store $live (call $firstWord (local.get $card) (local.get $words))
        (i32.load $snapshots (local.get $at)))
      (local.set $at (i32.add (local.get $at) (i32.const 4)))
      (br_if $next (local.tee $words (call $otherWords (local.get $words)))))
    (local.get $at))

  (func $loadRun (param $start i32) (param $at i32) (result i32)
    (local $length i32)
    (local.set $length (i32.load $snapshots offset=4 (local.get $at)))
    (local.set $at (i32.add (local.get $at) (i32.const 8)))
    (call $mark (local.get $start) (local.get $length))
    (memory.copy $live $snapshots (local.get $start) (local.get $at) (local.get $length))
    (i32.add (local.get $at) (local.get $length)))

  (func (export "load") (param $at i32) (param $stop i32)
    (local $address i32)
    (loop $records
      (if (i32.lt_u (local.get $at) (local.get $stop))
        (then
          (local.set $address (i32.load $snapshots (local.get $at)))
          (local.set $at
            (if (result i32) (call $inImage (local.get $address))
              (then (call $loadCard (local.get $address) (local.get $at)))
              (else (call $loadRun (local.get $address) (local.get $at)))))
          (br $records)))))

  ;; Puts every run back to the image, which is zero past its end, and clears the marks.
  (func (export "reset")
    (local $size i32) (local $length i32)
    (local.set $size (i32.shl (memory.size $live) (i32.const 16)))
    (global.set $end (i32.const 0))
    (loop $runs
      (if (local.tee $length (call $nextRun (local.get $size)))
        (then
          (if (call $inImage (global.get $start))
            (then
              (memory.copy $live $image (global.get $start) (global.get $start) (local.get $length)))
            (else (memory.fill $live (global.get $start) (i32.const 0) (local.get $length))))
          (br $runs))))
    (memory.fill $marks (i32.const 0) (i32.const 0) (call $cardOf (local.get $size)))))
