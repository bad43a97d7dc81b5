;; Finds where the live memory differs from the image, in blocks of 64 bytes.
(module
  (import "env" "live" (memory $live 1))
  (import "env" "image" (memory $image 1))

  ;; The first block from $at that is changed (or unchanged, if $changed is 0), else $end.
  (func (export "find") (param $at i32) (param $end i32) (param $changed i32) (result i32)
    (block $found
      (loop $next
        (br_if $found (i32.ge_u (local.get $at) (local.get $end)))
        (br_if $found
          (i32.eq
            (local.get $changed)
            (v128.any_true
              (v128.or
                (v128.or
                  (v128.xor
                    (v128.load $live (local.get $at))
                    (v128.load $image (local.get $at)))
                  (v128.xor
                    (v128.load $live offset=16 (local.get $at))
                    (v128.load $image offset=16 (local.get $at))))
                (v128.or
                  (v128.xor
                    (v128.load $live offset=32 (local.get $at))
                    (v128.load $image offset=32 (local.get $at)))
                  (v128.xor
                    (v128.load $live offset=48 (local.get $at))
                    (v128.load $image offset=48 (local.get $at))))))))
        (local.set $at (i32.add (local.get $at) (i32.const 64)))
        (br $next)))
    (local.get $at))

  ;; The same past the end of the image, where unchanged memory is zero.
  (func (export "findPastImage") (param $at i32) (param $end i32) (param $changed i32) (result i32)
    (block $found
      (loop $next
        (br_if $found (i32.ge_u (local.get $at) (local.get $end)))
        (br_if $found
          (i32.eq
            (local.get $changed)
            (v128.any_true
              (v128.or
                (v128.or
                  (v128.load $live (local.get $at))
                  (v128.load $live offset=16 (local.get $at)))
                (v128.or
                  (v128.load $live offset=32 (local.get $at))
                  (v128.load $live offset=48 (local.get $at)))))))
        (local.set $at (i32.add (local.get $at) (i32.const 64)))
        (br $next)))
    (local.get $at)))
