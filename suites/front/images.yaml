# yaml-language-server: $schema=../../fixtures/case.schema.json
anchors:
  - &text-part {type: text, text: Say hello.}
  - &tiny-image-part {type: image_url, image_url: {url: $tiny_image}}
  - &png-prefix "data:image/png;base64,"
  - &one-tiny-image
    messages:
      - role: user
        content: [{type: text, text: Say hello.}, {type: image_url, image_url: {url: $tiny_image}}]

cases:
  - id: image-details
    clause: images.shape
    send:
      messages:
        - role: user
          content:
            - *text-part
            - {type: image_url, image_url: {url: $tiny_image, detail: auto}}
            - {type: image_url, image_url: {url: $tiny_image, detail: low}}
            - {type: image_url, image_url: {url: $tiny_image, detail: high}}
    expect: accepted
  - id: image-other-detail
    clause: images.shape
    send:
      messages: [{role: user, content: [*text-part, {type: image_url, image_url: {url: $tiny_image, detail: medium}}]}]
    controls: [*one-tiny-image]
    expect: {status: 400, code: BadRequest}

  - id: twenty-images
    clause: images.limits
    send: {messages: [{role: user, content: [*text-part, {$repeat: [*tiny-image-part], times: 20}]}]}
    expect: accepted
  - id: twenty-one-images
    clause: images.limits
    send: {messages: [{role: user, content: [*text-part, {$repeat: [*tiny-image-part], times: 21}]}]}
    controls: [*one-tiny-image]
    expect: {status: 400, code: TooManyExtraSourceImages, param: messages}

  # Four characters of base64 are three bytes, so these are 5 MiB less two bytes, and 5 MiB and one.
  - id: largest-image
    clause: images.limits
    needs: [heavy]
    send:
      messages:
        - role: user
          content:
            - *text-part
            - type: image_url
              image_url: {url: {$join: [*png-prefix, {$repeat: AAAA, times: 1747626}]}}
    expect: accepted
  - id: image-too-large
    clause: images.limits
    needs: [heavy]
    send:
      messages:
        - role: user
          content:
            - *text-part
            - type: image_url
              image_url: {url: {$join: [*png-prefix, {$repeat: AAAA, times: 1747627}]}}
    controls: [*one-tiny-image]
    expect: {status: 400, code: SourceImageSizeExceeded, param: "messages[0].content[1].image_url.url"}
  - id: images-too-large
    clause: images.limits
    title: The sixth image takes the total above 25 MiB.
    needs: [heavy]
    send:
      messages:
        - role: user
          content:
            - *text-part
            - $repeat: [{type: image_url, image_url: {url: {$join: [*png-prefix, {$repeat: AAAA, times: 1456356}]}}}]
              times: 6
    controls: [*one-tiny-image]
    expect: {status: 400, code: SourceImageSizeExceeded, param: "messages[0].content[6].image_url.url"}

  # These checks come after the kudos cap, and need a worker with vision.
  - id: image-unreadable
    clause: images.backend
    needs: [own-workers]
    send:
      messages: [{role: user, content: [*text-part, {type: image_url, image_url: {url: "data:image/png;base64,AAAA"}}]}]
    controls: [*one-tiny-image]
    expect: {status: 400, code: SourceImageUnreadable}
  - id: image-most-pixels
    clause: images.backend
    needs: [own-workers]
    send: {messages: [{role: user, content: [*text-part, {type: image_url, image_url: {url: $largest_image}}]}]}
    expect: served
  - id: image-too-many-pixels
    clause: images.backend
    needs: [own-workers]
    send: {messages: [{role: user, content: [*text-part, {type: image_url, image_url: {url: $oversized_image}}]}]}
    controls: [*one-tiny-image]
    expect: {status: 400, code: SourceImageResolutionExceeded}
